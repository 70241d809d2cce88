# The paper's Table II.
version: 1
critic_widths: [32, 64, 128, 256, 512]
generator_widths: [128, 64]
latent: 128
dropout: 0.5  # in the critic
batch_size: 64
epochs: 20
learning_rate: 0.0001
betas: [0.5, 0.9]
penalty: 20
critic_steps: 7
