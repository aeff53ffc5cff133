relative-paths: true
beam-size: 12
maxi-batch: 100
maxi-batch-sort: src
mini-batch: 64
models: [model.npz]
normalize: 0
vocabs: [source.yml, target.spm]
word-penalty: 0
