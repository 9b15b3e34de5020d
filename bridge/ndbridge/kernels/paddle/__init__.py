"""The Paddle backend: gradients and heavy nn ops. Only `loader` can be imported without Paddle."""
