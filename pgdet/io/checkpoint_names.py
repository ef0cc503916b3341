"""Other programs' names for pgdet's tensors."""

import re

# Each rule is a pattern for the start of a key, and what pgdet has there. `{0}` is the first group, and `{less_one}`
# that group as a number counted from 0 in place of 1.
_Rules = list[tuple[str, str]]

_VOTENET_TRUNK: _Rules = [
    (r"backbone_net\.sa(\d)\.mlp_module\.layer", "backbone.levels.{less_one}.abstraction.mlp.blocks."),
    (r"backbone_net\.fp(\d)\.mlp\.layer", "backbone.propagation.{less_one}.mlp.blocks."),
    (r"vgen\.conv3", "voting.mlp.output"),
    (r"vgen\.conv(\d)", "voting.mlp.blocks.{less_one}.linear"),
    (r"vgen\.bn(\d)", "voting.mlp.blocks.{less_one}.norm"),
]
_VOTENET: _Rules = [
    *_VOTENET_TRUNK,
    (r"pnet\.vote_aggregation\.mlp_module\.layer", "clustering.layer.mlp.blocks."),
    (r"pnet\.conv3", "head.mlp.output"),
    (r"pnet\.conv(\d)", "head.mlp.blocks.{less_one}.linear"),
    (r"pnet\.bn(\d)", "head.mlp.blocks.{less_one}.norm"),
]
_RAYS = r"point_head\.raybasedgrouping\."


def _sequential(pattern: str, mlp: str, blocks: int) -> _Rules:
    """A ``torch.nn.Sequential`` of convolution, norm and ReLU, over and over."""
    return [
        (rf"{pattern}\.{3 * block + place}\.", f"{mlp}.blocks.{block}.{layer}.")
        for block in range(blocks)
        for place, layer in enumerate(("linear", "norm"))
    ]


def _cgnl(pattern: str, name: str) -> _Rules:
    layers = {"t": "t", "p": "p", "g": "v", "z": "z", "gn": "norm"}
    return [(rf"{pattern}\.{theirs}\.", f"{name}.{ours}.") for theirs, ours in layers.items()]


FAMILIES: dict[str, _Rules] = {
    "VoteNet": _VOTENET,
    "Scan2Cap": [
        *_VOTENET_TRUNK,
        (r"proposal\.vote_aggregation\.mlp_module\.layer", "clustering.layer.mlp.blocks."),
        *_sequential(r"proposal\.proposal", "head.mlp", 2),
        (r"proposal\.proposal\.6", "head.mlp.output"),
    ],
    "mmdetection3d": [
        (r"backbone\.SA_modules\.(\d)\.mlps\.0\.layer", "backbone.levels.{0}.abstraction.mlp.blocks."),
        (r"backbone\.FP_modules\.(\d)\.mlps\.layer", "backbone.propagation.{0}.mlp.blocks."),
        (r"bbox_head\.vote_module\.vote_conv\.", "voting.mlp.blocks."),
        (r"bbox_head\.vote_module\.conv_out", "voting.mlp.output"),
        (r"bbox_head\.vote_aggregation\.mlps\.0\.layer", "clustering.layer.mlp.blocks."),
        (r"bbox_head\.conv_pred\.(?:shared_convs\.layer|(?=\d))", "head.mlp.blocks."),
        (r"bbox_head\.conv_pred\.conv_out", "head.mlp.output"),
        (r"bbox_head\.conv_pred\.conv_cls", "head.scores"),
        (r"bbox_head\.conv_pred\.conv_reg", "head.geometry"),
    ],
    "MLCVNet": [
        *_VOTENET,
        *_cgnl(r"vgen\.sa1", "seed_context"),
        *_cgnl(r"pnet\.sa(\d)", "proposal_context.{less_one}"),
        (r"pnet\.gs_conv1", "scene_context.linear"),
    ],
    "PointDetectron": [
        *_VOTENET,
        (
            r"backbone_net\.sa(\d)\.PointnetSAModuleVotes\.mlp_module\.layer",
            "backbone.levels.{less_one}.abstraction.mlp.blocks.",
        ),
        (r"backbone_net\.sa(\d)\.enc\.0", "backbone.levels.{less_one}.context"),
        (r"backbone_net\.sa(\d)\.enc\.4", "backbone.levels.{less_one}.context.linear"),
    ],
    "RBGNet": [
        (r"backbone_3d\.SA_modules\.(\d)\.mlps\.0\.", "backbone.levels.{0}.abstraction.mlp.blocks."),
        (r"backbone_3d\.SA_modules\.(\d)\.fbs_mlps\.0\.3", "backbone.levels.{0}.sampler.layer.mlp.output"),
        (r"backbone_3d\.SA_modules\.(\d)\.fbs_mlps\.0\.", "backbone.levels.{0}.sampler.layer.mlp.blocks."),
        *_sequential(r"backbone_3d\.FP_modules\.(\d)\.mlp", "backbone.propagation.{0}.mlp", 2),
        (r"point_head\.vote_module\.vote_conv\.", "voting.mlp.blocks."),
        (r"point_head\.vote_module\.conv_out", "voting.mlp.output"),
        *_sequential(r"point_head\.vote_aggregation\.mlps\.0", "clustering.layer.mlp", 3),
        (r"point_head\.scale_prediction\.mlp\.layer", "grouping.layer.scale.blocks."),
        (r"point_head\.scale_prediction\.mlp\.conv_scale", "grouping.layer.scale.output"),
        (_RAYS + r"seed_feat_reduce\.mlp\.layer", "grouping.upsampling.mlp.blocks."),
        (_RAYS + r"(coarse|fine)_seed_aggregation\.mlps\.0\.", "grouping.layer.{0}.abstraction.mlp.blocks."),
        (_RAYS + r"(coarse|fine)_intersection_module\.mlp\.layer", "grouping.layer.{0}.mask.blocks."),
        (_RAYS + r"(coarse|fine)_bin_reduce_dim\.mlp\.layer", "grouping.layer.{0}.along.blocks."),
        (_RAYS + r"(coarse|fine)_ray_reduce_dim\.mlp\.layer", "grouping.layer.{0}.across.blocks."),
        (_RAYS + r"fuse_layer\.mlp\.layer", "grouping.layer.fuse_anchors.blocks."),
        (r"point_head\.fuse_feat\.mlp\.layer", "grouping.layer.fuse_cluster.blocks."),
        (r"point_head\.share_pred\.mlp\.layer", "head.mlp.blocks."),
        (r"point_head\.conv_cls", "head.scores"),
        (r"point_head\.conv_reg", "head.geometry"),
    ],
}
NOT_WEIGHTS = re.compile(r"global_step|point_head\.\w+_loss\.weight")


def pgdet_name(family: str, key: str) -> str:
    """pgdet's name for a family's tensor, or nothing if the family has no such tensor."""
    for pattern, name in FAMILIES[family]:
        if match := re.match(pattern, key):
            rest = re.sub(r"(\.bn)+\.", ".norm.", key[match.end() :].replace(".conv.", ".linear."))
            return name.format(*match.groups(), less_one=int(match[1]) - 1 if "less_one" in name else None) + rest
    return ""
