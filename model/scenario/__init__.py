"""Every setting of an ecology, with its presets and its checks."""
