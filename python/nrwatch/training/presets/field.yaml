# The model that comes with nrwatch. docs/training.md explains each key.
version: 1
dropout: 0.0
batch_size: 256
learning_rate: 0.004
schedule: cosine
weight_decay: 0.05
autoencoder_epochs: 1
autoencoder_optimizer: adam
classifier_epochs: 16
classifier_optimizer: adam

widths: [24, 40, 48]
strides: [4, 3, 2]
kernel: null
hidden: 96
