"""The PyTorch networks. This package imports no audio library, so it runs on a GPU host without one."""
