relative-paths: true
maxi-batch: 100
maxi-batch-sort: src
mini-batch: 64
models: [model.npz]
vocabs: [source.yml, target.spm]
