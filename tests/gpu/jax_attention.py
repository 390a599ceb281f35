"""cuDNN attention from JAX, which saves each plan as JSON and runs a loaded copy."""

import jax
import jax.numpy as jnp


def attend(q):
    return jax.nn.dot_product_attention(q, q, q, implementation="cudnn").sum()


jax.grad(attend)(jnp.ones((2, 128, 4, 64), jnp.bfloat16)).block_until_ready()
