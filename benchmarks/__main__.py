"""`python -m benchmarks`: run the benchmarks that conf/ selects."""

from importlib import import_module
from pathlib import Path
from types import SimpleNamespace

import hydra
from hydra.core.hydra_config import HydraConfig
from omegaconf import DictConfig, OmegaConf

from benchmarks.common import Table
from benchmarks.docs import DOCS_DIRECTORY, update_docs
from benchmarks.plot import plot_predictors
from sgl.cli.main import disable_argparse_help_check
from sgl.utils import SglError, UnsupportedEnvironmentError, get_device_name, get_thread_count


@hydra.main(config_path="conf", config_name="config", version_base="1.3")
def main(config: DictConfig) -> None:
    if config.docs and HydraConfig.get().runtime.choices.mode != "full":
        raise SystemExit("docs=true needs mode=full: the measurements of mode=quick are not representative")
    output_directory = Path(HydraConfig.get().runtime.output_dir)
    for name in [config.run] if isinstance(config.run, str) else config.run:
        options = SimpleNamespace(**OmegaConf.to_container(config[name], resolve=True))
        print(f"\n## {name}\n", flush=True)
        table = Table()
        try:
            import_module(f"benchmarks.{options.module}").run(options, table)
        except UnsupportedEnvironmentError as error:
            print(f"not run: {error}")
            continue
        except SglError as error:
            raise SystemExit(f"benchmarks: error: {error}") from None
        threads = f"{get_thread_count()} thread{'s' * (get_thread_count() > 1)}"
        text = f"{table}\n\n`python -m benchmarks run={name}` on {get_device_name('cpu')}, {threads}.\n"
        (output_directory / f"{name}.md").write_text(text, "utf-8")
        if config.docs:
            update_docs(name, text)
            if name == "predictors":
                plot_predictors(text, DOCS_DIRECTORY / "peers.svg")
    print(f"\nThe tables are in {output_directory}")


if __name__ == "__main__":
    disable_argparse_help_check()
    main()
