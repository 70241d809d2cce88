# A CAE that learns from a small dataset. docs/training.md explains each key.
version: 1
dropout: 0.1
batch_size: 64
learning_rate: 0.002
schedule: cosine
weight_decay: 0.01
autoencoder_epochs: 5
autoencoder_optimizer: adam
classifier_epochs: 30
classifier_optimizer: adam

widths: [16, 24, 32]
strides: [4, 3, 2]
kernel: null
hidden: 32
