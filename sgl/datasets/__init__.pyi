from .snap import (
    DATASET_NAMES as DATASET_NAMES,
    DATASETS as DATASETS,
    GENERATED_DATASET as GENERATED_DATASET,
    download_file as download_file,
    fetch_dataset as fetch_dataset,
    get_data_directory as get_data_directory,
    get_dataset_path as get_dataset_path,
    load_dataset as load_dataset,
)
from .synthetic_forum import generate_forum as generate_forum
from .synthetic_graph import generate_graph as generate_graph
