"""The paper's model. Only `architecture` imports without timm and diffusers."""
