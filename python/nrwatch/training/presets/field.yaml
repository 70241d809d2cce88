# The model that comes with nrwatch. docs/training.md explains each key.
version: 1
dropout: 0.0
batch_size: 256
learning_rate: 0.01
schedule: cosine
weight_decay: 0.05
autoencoder_epochs: 1
autoencoder_optimizer: adam
classifier_epochs: 24
classifier_optimizer: adam

widths: [32, 48, 64]
strides: [4, 3, 5]
kernel: null
hidden: 128
