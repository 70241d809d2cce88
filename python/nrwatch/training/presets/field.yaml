# The model that comes with nrwatch. docs/training.md explains each key.
version: 1
dropout: 0.05
batch_size: 256
learning_rate: 0.004
schedule: cosine
weight_decay: 0.05
autoencoder_epochs: 2
autoencoder_optimizer: adam
classifier_epochs: 8
classifier_optimizer: adam

widths: [16, 24, 24]
strides: [4, 3, 2]
kernel: null
hidden: 32
