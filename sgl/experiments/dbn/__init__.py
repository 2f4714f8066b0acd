"""The experiments of the deep belief network paper."""
