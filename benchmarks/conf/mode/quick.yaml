# @package _global_
# Small generated data, with no download. It checks that each benchmark runs and that the results agree; ignore its timings.
counting: {data: [20000], repeats: 2}
counting_gpu: {repeats: 2}
predictors: {data: [3000], baselines: {SDGNN: 5, SiGAT: 5}, repeats: 1}
rbm: {data: 30000, repeats: 1}
solver: {source: 20000, target: 5000, k: [2], columns: 4, sample: 500, repeats: 1}
polarity: {data: [5000], repeats: 1}
accuracy: {data: [5000], seeds: 2}
transfer: {data: [3000, 5000]}
forums: {comments: 5000, seeds: [10]}
startup: {commands: [task=features data=ratings.csv out=table.parquet], repeats: 1}
tasks: {sizes: [5000], cases: [counts, evaluate logistic, fit logistic, checkpoint, transfer source_only, negative random]}
scale: {sizes: [50000]}

run: [counting, counting_gpu, predictors, rbm, solver, polarity, accuracy, transfer, forums, startup, tasks, scale]
