# The paper's convolutional autoencoder (Table III). docs/training.md explains each key.
version: 1
dropout: 0.2
batch_size: 200
learning_rate: 0.0001
autoencoder_epochs: 30
autoencoder_optimizer: adam
classifier_epochs: 30
classifier_optimizer: adam

# The paper gives three layers each way. The rest is our choice.
widths: [24, 32, 64]
strides: [16, 4, 2]
kernel: null
hidden: 256
