"""The paper's model at a toy size: the real classes with seeded weights, saved as their publishers save them."""

import json
from dataclasses import asdict

import pytest
import torch

from adads_ros.model.paper.architecture import BackboneSizes, PaperArchitecture

pytest.importorskip("timm", reason="the paper extra is not installed")
diffusers = pytest.importorskip("diffusers", reason="the paper extra is not installed")
transformers = pytest.importorskip("transformers", reason="the paper extra is not installed")

SIZES = BackboneSizes(width=16, heads=2, taps=(0, 1, 2, 3), positions=4, neck=(4, 8, 12, 16), fusion=8)
LEVELS = ((16, 1, 1), (16, 1, 0), (16, 1, 0))


def architecture(folder, **changes):
    return PaperArchitecture(str(folder / "marigold"), backbone=SIZES, depth_branch=LEVELS, sampler=LEVELS, **changes)


def recipe(folder, **changes):
    """The settings of a short run, as a file would give them."""
    steps = {"calibration_steps": 4, "sampler_steps": 4, "uncertainty_steps": 2, "held_out_samples": 1}
    small = {"batch_size": 2, "size": [32, 64], "ratios": [4, 8], "learning_rate": 3e-3}
    sources = {"architecture": asdict(architecture(folder)), "backbone_weights": str(folder / "depth_anything")}
    return json.loads(json.dumps({**steps, **small, **sources, **changes}))


def publish(folder, working_vae=False):
    pipeline = marigold_pipeline(folder)
    if working_vae:
        make_block_codec(pipeline.vae)
    pipeline.save_pretrained(folder / "marigold")
    depth_anything(SIZES).save_pretrained(folder / "depth_anything")
    return folder


@torch.no_grad()
def make_block_codec(vae):
    """Set weights by hand, so that each latent is its 8 x 8 block's mean. A random VAE never gives depth back.

    The channels hold x, -x and two large constants. Those keep the group norm linear, and silu(x) - silu(-x) is x.
    """
    for parameter in vae.parameters():
        parameter.zero_()  # which makes each residual block the identity
    signs, identity = torch.tensor([1.0, -1]), torch.eye(8)
    for half in (vae.encoder, vae.decoder):
        half.conv_in.weight[:2, :, 1, 1] = signs[:, None] / half.conv_in.in_channels
        half.conv_in.bias[2:4] = 100 * signs
        half.conv_norm_out.weight[:2] = 100 / 2**0.5
        half.conv_out.weight[:, :2, 1, 1] = signs
    for down, up in zip(vae.encoder.down_blocks[:3], vae.decoder.up_blocks[:3], strict=True):
        down.downsamplers[0].conv.weight[:, :, :2, :2] = identity[:, :, None, None] / 4
        up.upsamplers[0].conv.weight[:, :, 1, 1] = identity
    vae.quant_conv.weight[:, :, 0, 0] = identity / vae.config.scaling_factor
    vae.post_quant_conv.weight[:, :, 0, 0] = identity[:4, :4] * vae.config.scaling_factor


def lcm_scheduler():
    return diffusers.LCMScheduler(
        beta_start=0.00085, beta_end=0.012, beta_schedule="scaled_linear", prediction_type="v_prediction"
    )


def marigold_pipeline(folder):
    torch.manual_seed(0)
    unet = diffusers.UNet2DConditionModel(
        in_channels=8,
        block_out_channels=(8, 16),
        down_block_types=("DownBlock2D", "DownBlock2D"),
        up_block_types=("UpBlock2D", "UpBlock2D"),
        layers_per_block=1,
        norm_num_groups=4,
        cross_attention_dim=8,
        attention_head_dim=2,
        use_linear_projection=True,
    )
    vae = diffusers.AutoencoderKL(
        block_out_channels=(8,) * 4,
        down_block_types=("DownEncoderBlock2D",) * 4,
        up_block_types=("UpDecoderBlock2D",) * 4,
        norm_num_groups=2,
    )
    words = folder / "words"
    words.mkdir(exist_ok=True)
    (words / "vocab.json").write_text(json.dumps({"<|startoftext|>": 0, "!": 1, "<|endoftext|>": 2}))
    (words / "merges.txt").write_text("#version: 0.2\n")
    tokenizer = transformers.CLIPTokenizer.from_pretrained(words, model_max_length=77)
    sizes = {"hidden_size": 8, "intermediate_size": 8, "num_hidden_layers": 1, "num_attention_heads": 2}
    text = transformers.CLIPTextModel(
        transformers.CLIPTextConfig(vocab_size=3, bos_token_id=0, eos_token_id=2, **sizes)
    )
    return diffusers.MarigoldDepthPipeline(
        unet.eval(), vae.eval(), lcm_scheduler(), text.eval(), tokenizer, prediction_type="depth"
    )


def depth_anything(sizes):
    """transformers' implementation. Its own initial weights are too alike to show a mix-up, so all are disturbed."""
    torch.manual_seed(0)
    backbone = transformers.Dinov2Config(
        hidden_size=sizes.width,
        num_attention_heads=sizes.heads,
        num_hidden_layers=max(sizes.taps) + 1,
        image_size=14 * sizes.positions,
        out_indices=[tap + 1 for tap in sizes.taps],
        reshape_hidden_states=False,
    )
    config = transformers.DepthAnythingConfig(
        backbone_config=backbone,
        reassemble_hidden_size=sizes.width,
        neck_hidden_sizes=list(sizes.neck),
        fusion_hidden_size=sizes.fusion,
    )
    model = transformers.DepthAnythingForDepthEstimation(config).eval().requires_grad_(False)
    disturb(model)
    model.head.conv3.weight.abs_().mul_(30)  # outputs of about 1, which the last ReLU does not hide
    model.head.conv3.bias.zero_()
    return model


@torch.no_grad()
def disturb(module):
    """Also wakes the output layers that start at zero."""
    for parameter in module.parameters():
        parameter += torch.randn_like(parameter) * (0.5 / parameter[0].numel() ** 0.5 if parameter.ndim > 1 else 0.05)
    return module
