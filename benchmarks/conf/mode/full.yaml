# @package _global_
# No overrides of config.yaml.
