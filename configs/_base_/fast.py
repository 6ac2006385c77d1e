# Faster training for any config, on a GPU or a CPU. A CPU ignores `compile` (docs/training.md).
speed = dict(bf16=True, compile=True, fused_optimizer=True)
