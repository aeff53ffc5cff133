train-sets: [text.en, text.de]
vocabs: [source.yml, target.spm]
dim-vocabs: [0, 80]
sentencepiece-options: --normalization_rule_name=identity
dim-emb: 16
transformer-heads: 2
transformer-dim-ffn: 16
tied-embeddings: true
transformer-dropout: 0.1
exponential-smoothing: 0.0001
mini-batch: 16
learn-rate: 0.02
lr-warmup: 10
overwrite: true
seed: 1
quiet: true
