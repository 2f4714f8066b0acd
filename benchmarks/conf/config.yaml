# The full suite. mode/quick.yaml shrinks it. An integer in `data` is the edge count of a generated graph.
defaults:
  - _self_
  - mode: full
  - override hydra/job_logging: none
  - override hydra/hydra_logging: none

run: [counting, counting_gpu, predictors, rbm, solver, polarity, accuracy, future, balanced, transfer, forums,
      startup, tasks, scale]
# Also write each table between its markers in docs/.
docs: false

counting:
  module: counting
  data: [epinions, slashdot, 841372]
  baselines: [graphblas, scipy, loop]
  repeats: 7
counting_gpu:
  module: counting_gpu
  data: ${counting.data}
  repeats: 10
predictors:
  module: predictors
  data: [slashdot, epinions, 100000]
  baselines: {SDGNN: 600, SiGAT: 200}  # training timeouts, in seconds
  early_stopping_epochs: 30  # epochs without a better validation AUC
  repeats: 3
  seed: 0
rbm:
  module: rbm
  data: wiki_elec
  hidden: 26
  epochs: 5
  repeats: 5
  device: cpu
solver:
  module: solver
  source: epinions
  target: slashdot
  setting: context
  k: [2, 3]
  columns: 40
  sample: 20000
  baselines: [SCIP, HIGHS]
  repeats: 5
polarity:
  module: polarity
  data: [100000]  # or files of comments
  repeats: 3
accuracy:
  module: accuracy
  data: [bitcoin_alpha, bitcoin_otc, wiki_elec, slashdot, epinions]
  models: [structural, logistic]
  seeds: 5
  split: random
  balance: false
future:
  module: accuracy
  data: [bitcoin_alpha, bitcoin_otc, wiki_elec]
  models: [structural, logistic]
  seeds: 3
  split: time
  balance: false
balanced:
  module: accuracy
  data: [wiki_elec, epinions, slashdot]
  models: [logistic, dbn_unsupervised, dbn_features, dbn, friend_tns]
  seeds: 3
  split: random
  balance: true
transfer:
  module: transfer
  data: [epinions, slashdot, wiki_elec, bitcoin_otc]
  models: [transfer, source_only]
  setting: blind
  known: 0.8  # with context, the fraction of the target's signs that are known
  trust: null  # of model=transfer; 1 omits the prior score
  together: false  # train on all the other networks jointly
  index: false  # only cross-validate the choice of the prior score
  seed: 0
forums:
  module: forums
  comments: 20000
  seeds: [10, 11, 12, 13, 14]
startup:
  module: startup
  commands:
    - --help
    - task=features data=ratings.csv out=table.parquet
    - data=ratings.csv model=logistic
    - data=ratings.csv
    - task=transfer source=source.csv data=unsigned.csv model=sp_bbtl out=signs.csv
    - task=negative data=friends.csv interactions=comments.csv out=negative-links.csv
  repeats: 3
tasks:
  module: tasks
  sizes: [1000, 841372, 8413720]
  timeout: 900  # seconds for each run
  cases: [counts, features, evaluate structural, evaluate logistic, evaluate dbn, evaluate dbn_features,
          evaluate dbn_unsupervised, evaluate friend_tns, evaluate signed_gcn, fit structural, checkpoint,
          predict structural, transfer transfer, transfer source_only, transfer nmtf, transfer sp_bbtl,
          negative anchored, negative sabt, negative naive_bayes, negative balanced_interaction,
          negative negative_interaction, negative shortest_path, negative random]
scale:
  module: scale
  sizes: [10000000, 100000000]
  max_model_edges: 10000000  # evaluate and predict are skipped on larger graphs
  timeout: 1800
  temporary_directory: null  # needs 30 GB free

hydra:
  job:
    name: benchmarks
  run:
    dir: outputs/benchmarks/${now:%Y-%m-%d_%H-%M-%S-%f}
