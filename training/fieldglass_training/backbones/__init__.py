"""ImageNet networks, rebuilt in Keras from their timm weights."""
