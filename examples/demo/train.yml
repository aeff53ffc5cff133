# A small Transformer for the number words. Paths start from this file's folder.
relative-paths: true
model: model.npz
train-sets: [train.en, train.de]
valid-sets: [valid.en, valid.de]
vocabs: [vocab.spm, vocab.spm]  # created from the training text
dim-vocabs: [100, 100]
sentencepiece-options: --character_coverage=1  # or the rare ö would be unknown
sentencepiece-max-lines: 4000

dim-emb: 64
transformer-heads: 4
transformer-dim-ffn: 256
transformer-ffn-activation: relu
enc-depth: 2
dec-depth: 2
tied-embeddings-all: true

mini-batch: 64
maxi-batch: 1
learn-rate: 0.003
lr-warmup: 200
lr-decay-inv-sqrt: 200
optimizer-params: [0.9, 0.98, 1e-9]
exponential-smoothing: 0.01
after: 2000u
seed: 1

cost-type: ce-mean-words
disp-freq: 100u
valid-freq: 500u
valid-metrics: [ce-mean-words]
beam-size: 4
max-length-factor: 8
