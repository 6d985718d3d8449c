"""Marigold-LCM (Ke et al. 2024) as a frozen one-step prior."""

from dataclasses import dataclass
from pathlib import Path
from typing import Any

import torch
from diffusers import AutoencoderKL, LCMScheduler, UNet2DConditionModel
from huggingface_hub import snapshot_download
from torch import Tensor, nn

from adads_ros.errors import AdadsError
from adads_ros.model.resample import Grids

STRIDE = 8
MULTIPLE = 32  # the calibration stage's coarsest features
HEADROOM = 1.25  # the readings fill 80% of the VAE's range, since a coarse sensor misses the extremes
LEAST_RELIEF = 0.05  # of the middle depth, so that a flat wall's noise is not blown up
NEAREST_M = 1e-3
_FILES = ["*.json", "tokenizer/*", "*/model.safetensors", "*/diffusion_pytorch_model.safetensors"]


@dataclass(frozen=True)
class MarigoldContext:
    grids: Grids
    rgb: Tensor  # [B, 3] in 0..1, padded
    image: Tensor  # z_x
    interpolated: Tensor  # [B, 1]: d_in at full size, normalised and padded
    depth_latent: Tensor  # z_in
    observed: Tensor
    centre_m: Tensor  # [B, 1, 1, 1]: the depth that the VAE sees as 0
    radius_m: Tensor  # [B, 1, 1, 1]: the metres from there to 1

    def normalise(self, depth: Tensor) -> Tensor:
        return (depth - self.centre_m) / self.radius_m


class MarigoldPrior(nn.Module):
    """`prompt` is the empty string's embedding. `snap` allows only the timesteps that the model was distilled on."""

    stride = STRIDE
    channels = 4
    alphas_cumprod: Tensor
    timesteps: Tensor
    prompt: Tensor

    def __init__(self, unet: Any, vae: Any, scheduler: Any, prompt: Tensor, snap: bool = False) -> None:
        super().__init__()
        self.unet, self.vae, config = unet, vae, scheduler.config
        if config.prediction_type != "v_prediction" or unet.config.in_channels != 2 * self.channels:
            raise AdadsError("the prior is not a Marigold model: it must predict v from an image and a depth latent")
        self.timestep_scaling = float(config.timestep_scaling)
        # At t = 0 a consistency model is the identity, so the first distilled step is the floor.
        gap = config.num_train_timesteps // config.original_inference_steps
        usable = torch.arange(gap - 1, config.num_train_timesteps, gap if snap else 1)
        self.register_buffer("timesteps", usable, persistent=False)
        self.register_buffer("alphas_cumprod", scheduler.alphas_cumprod.float(), persistent=False)
        self.register_buffer("prompt", prompt, persistent=False)
        self.eval().requires_grad_(False)

    @classmethod
    def load(cls, source: str, snap: bool = False) -> "MarigoldPrior":
        """Read a diffusers pipeline from a folder or the Hugging Face hub. Only safetensors files are opened."""
        folder = Path(source).expanduser()
        try:
            if not folder.is_dir():
                folder = Path(snapshot_download(source, allow_patterns=_FILES))
            prompt = _empty_prompt(folder)
            unet: Any = UNet2DConditionModel.from_pretrained(folder / "unet", use_safetensors=True)
            vae: Any = AutoencoderKL.from_pretrained(folder / "vae", use_safetensors=True)
            scheduler = LCMScheduler.from_pretrained(folder / "scheduler")
        except (OSError, ValueError) as error:
            cause = str(error).strip().partition("\n")[0]
            raise AdadsError(f"cannot load the prior `{source}`, as a folder or a hub name: {cause}") from error
        return cls(unet, vae, scheduler, prompt, snap)

    def condition(self, rgb: Tensor, depth: Tensor, valid: Tensor) -> MarigoldContext:
        """Filled holes lie between the readings, so the normalisation depends on the valid input alone."""
        grids = Grids(rgb.shape[-2:], depth.shape[-2:], MULTIPLE, rgb.device)
        with torch.autocast(rgb.device.type, enabled=False):  # half precision cannot hold a millimetre
            near, far = depth.amin((2, 3), keepdim=True), depth.amax((2, 3), keepdim=True)
            centre = (near + far) / 2
            radius = HEADROOM * torch.maximum(far - centre, LEAST_RELIEF * centre)
            interpolated = grids.spread((depth - centre) / radius, kernel="cubic")
            observed = grids.spread(valid, STRIDE) * latent_share(torch.ones_like(rgb[:1, :1]), grids)
        rgb = grids.pad(rgb)
        image, depth_latent = self._latent(2 * rgb - 1), self._latent(interpolated)
        return MarigoldContext(grids, rgb, image, interpolated, depth_latent, observed, centre, radius)

    def encode(self, depth: Tensor, context: MarigoldContext) -> Tensor:
        return self._latent(context.grids.pad(context.normalise(depth)))

    def decode(self, z: Tensor, context: MarigoldContext) -> Tensor:
        return (context.centre_m + context.radius_m * self.decode_normalised(z, context)).clamp(min=NEAREST_M)

    def decode_normalised(self, z: Tensor, context: MarigoldContext) -> Tensor:
        """The decoder's own output, unclipped, on which the losses are taken."""
        pixels = self.vae.decode(z / self.vae.config.scaling_factor).sample
        return context.grids.crop(pixels.float().mean(1, keepdim=True))

    def denoise(self, z_t: Tensor, t: Tensor, context: MarigoldContext) -> Tensor:
        """Eq. 2. diffusers' own step keeps state, and takes one timestep for a whole batch."""
        v = self.unet(torch.cat([context.image, z_t], 1), t, self.prompt.expand(len(t), -1, -1)).sample.float()
        alpha = self.alphas_cumprod[t].reshape(-1, 1, 1, 1)
        clean = alpha.sqrt() * z_t - (1 - alpha).sqrt() * v
        s = self.timestep_scaling * t.float().reshape(-1, 1, 1, 1)
        c_skip, c_out = 0.25 / (s * s + 0.25), s / (s * s + 0.25).sqrt()
        return c_skip * z_t + c_out * clean

    def _latent(self, pixels: Tensor) -> Tensor:
        posterior = self.vae.encode(pixels.expand(-1, 3, -1, -1)).latent_dist
        return posterior.mode().float() * self.vae.config.scaling_factor


def latent_share(mask: Tensor, grids: Grids) -> Tensor:
    """The share of each latent cell that a mask [B, 1, H, W] covers. Padding counts as uncovered."""
    margins = (0, grids.padded[1] - grids.pixels[1], 0, grids.padded[0] - grids.pixels[0])
    return nn.functional.avg_pool2d(nn.functional.pad(mask, margins), STRIDE)


@torch.no_grad()
def _empty_prompt(folder: Path) -> Tensor:
    """[1, 2, width], unpadded as Marigold was trained. The text encoder is freed before the UNet is loaded."""
    from transformers import CLIPTextModel, CLIPTokenizer

    if not (folder / "model_index.json").is_file():
        raise FileNotFoundError("it has no model_index.json beside unet/, vae/, scheduler/ and text_encoder/")
    tokens = CLIPTokenizer.from_pretrained(folder / "tokenizer")("", return_tensors="pt").input_ids
    return CLIPTextModel.from_pretrained(folder / "text_encoder", use_safetensors=True)(tokens)[0].float()
