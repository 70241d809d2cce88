# The paper's sparse autoencoder (Table III). docs/training.md explains each key.
version: 1
dropout: 0.2
batch_size: 200
learning_rate: 0.0001
autoencoder_epochs: 15
autoencoder_optimizer: sgd
classifier_epochs: 30
classifier_optimizer: adam
sparsity_probability: 0.05
sparsity_factor: 0.01
on_error: true

# The paper gives three layers each way. The rest is our choice.
widths: [24, 32, 64]
strides: [16, 4, 2]
kernel: null
hidden: 256
