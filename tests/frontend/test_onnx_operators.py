"""ONNX's operators against ONNX Runtime, above all the forms that its backend cases of opset 17 lack."""

from itertools import product

import numpy as np
import pytest

from tools.scripting.onnx_writer import weights, write_onnx

IMAGE = "float[2,6,7,9] x"


def side_by_side(inputs, calls, opset=21, **constants):
    """One model, with an output for each call."""
    body = "\n".join(f"y{k} = {call}" for k, call in enumerate(calls))
    outputs = ", ".join(f"y{k}" for k in range(len(calls)))
    return write_onnx("model.onnx", f"({inputs}) => ({outputs}) {{ {body} }}", opset, **constants)


@pytest.mark.parametrize("mode", ["nearest", "linear", "cubic"])
def test_resize_honours_each_coordinate_mode(mode, matches_peer):
    mappings = ["half_pixel", "half_pixel_symmetric", "pytorch_half_pixel", "align_corners", "asymmetric"]
    calls = [
        f'Resize <mode = "{mode}", coordinate_transformation_mode = "{mapping}"> (x, {target})'
        for mapping, target in product(mappings, ['"", "", up', '"", "", down', '"", scales'])
        if (mapping, target) != ("align_corners", '"", scales')
    ]
    calls.append(
        f'Resize <mode = "{mode}", coordinate_transformation_mode = "tf_crop_and_resize", '
        'extrapolation_value = 3.0> (x, region, "", up)'
    )
    region = [0, 0, 0.2, -0.2, 1, 1, 1.3, 0.8]
    matches_peer(
        side_by_side(
            IMAGE, calls, up=[2, 6, 16, 13], down=[2, 6, 1, 5], scales=[1, 1, 1.7, 0.6], region=region
        )
    )


def test_resize_with_the_attributes_of_opset_18(matches_peer):
    calls = [
        f'Resize <nearest_mode = "{rounding}"> (x, "", "", whole)'
        for rounding in ("round_prefer_ceil", "floor", "ceil")
    ]
    calls += [
        f'Resize <mode = "{mode}", antialias = 1, exclude_outside = {out}> (x, "", "", small)'
        for mode, out in [("linear", 0), ("cubic", 0), ("cubic", 1)]
    ]
    calls += [
        f'Resize <mode = "linear", axes = [3, 2], keep_aspect_ratio_policy = "{policy}"> (x, "", "", pair)'
        for policy in ("stretch", "not_larger", "not_smaller")
    ]
    calls.append('Resize <mode = "cubic", cubic_coeff_a = -0.5, exclude_outside = 1> (x, "", "", whole)')
    matches_peer(side_by_side(IMAGE, calls, whole=[2, 6, 14, 6], small=[2, 6, 3, 4], pair=[12, 5]))


@pytest.mark.parametrize("mode", ["nearest", "linear", "cubic"])
def test_grid_sample_honours_corners_and_borders(mode, matches_peer):
    calls = [
        f'GridSample <mode = "{mode}", padding_mode = "{border}", align_corners = {corners}> (x, grid)'
        for border, corners in product(["zeros", "border", "reflection"], [0, 1])
    ]
    matches_peer(side_by_side(f"{IMAGE}, float[2,5,8,2] grid", calls), lo=-1.4, hi=1.4)


def test_spatial_transformers_in_two_and_three_dimensions(matches_peer):
    calls = [
        f"AffineGrid <align_corners = {corners}> ({each})"
        for corners in (0, 1)
        for each in ("flat, size", "deep, volume")
    ]
    calls.append("GridSample (v, grid)")
    inputs = "float[2,2,3] flat, float[2,3,4] deep, float[1,2,3,4,5] v, float[1,4,2,3,3] grid"
    matches_peer(side_by_side(inputs, calls, size=[2, 1, 5, 8], volume=[2, 1, 3, 4, 5]))


def test_convolutions_and_pools(matches_peer):
    calls = [
        "Conv <group = 3, strides = [2, 1], dilations = [1, 2], pads = [0, 1, 2, 3]> (x, grouped)",
        'Conv <group = 6, auto_pad = "SAME_LOWER", strides = [2, 2]> (x, depthwise)',
        "ConvTranspose <group = 2, strides = [3, 2], dilations = [1, 2], pads = [1, 0, 0, 2], "
        "output_padding = [2, 1]> (x, back)",
        'ConvTranspose <strides = [2, 2], auto_pad = "SAME_UPPER"> (x, back)',
        'ConvTranspose <strides = [2, 2], auto_pad = "SAME_LOWER"> (x, back)',
        "ConvTranspose <strides = [2, 2], output_shape = [14, 18]> (x, back)",
        "AveragePool <kernel_shape = [2, 3], dilations = [2, 2], pads = [1, 1, 1, 1]> (x)",
        "AveragePool <kernel_shape = [3, 3], strides = [3, 3], pads = [1, 1, 1, 1], ceil_mode = 1, "
        "count_include_pad = 1> (x)",
        "MaxPool <kernel_shape = [2, 2], strides = [2, 2], pads = [1, 1, 1, 1], ceil_mode = 1> (x)",
        "LpPool <kernel_shape = [2, 2], strides = [2, 2], p = 3, ceil_mode = 1, dilations = [1, 2]> (x)",
        "GlobalLpPool (x)",
    ]
    matches_peer(
        side_by_side(
            IMAGE,
            calls,
            19,
            grouped=weights(9, 2, 3, 2),
            depthwise=weights(12, 1, 4, 3),
            back=weights(6, 5, 3, 3),
        )
    )


def test_reductions_and_normalisations_of_later_opsets(matches_peer):
    calls = [
        f"Reduce{kind} <keepdims = 0> (x, axes)"
        for kind in ("Mean", "Max", "Min", "Prod", "L1", "L2", "LogSumExp", "SumSquare")
    ]
    calls += [
        "ReduceMean <noop_with_empty_axes = 1> (x)",
        "GroupNormalization <num_groups = 3> (x, six, six)",
        "RMSNormalization (x, nine)",
        "LayerNormalization (x, nine)",
        "LpNormalization <axis = 1, p = 1> (x)",
        "LpNormalization (x)",
        'Einsum <equation = "n...hw,w->...hn"> (x, nine)',
    ]
    matches_peer(side_by_side(IMAGE, calls, 23, axes=[1, -1], six=weights(6), nine=weights(9)))


def test_activations_and_movement_of_later_opsets(matches_peer):
    calls = [
        "Gelu (x)",
        'Gelu <approximate = "tanh"> (x)',
        "Mish (x)",
        "Swish <alpha = 1.5> (x)",
        'Pad <mode = "wrap"> (x, pads, "", axes)',
        'Pad <mode = "reflect"> (x, pads, "", axes)',
        "Pad (x, crops, fill, axes)",
        "Slice (x, starts, ends, axes, steps)",
        "ScatterND (x, places, updates)",
        "Cast <to = 1, saturate = 1> (x)",
    ]
    constants = {
        "pads": [2, 3, 1, 4],
        "crops": [-1, 2, 1, -3],
        "axes": [-1, 2],
        "fill": np.float32(2),
        "places": [[1, 2], [0, -1]],
    }
    constants |= {"starts": [-20, 5], "ends": [-30, -99], "steps": [-1, -2], "updates": weights(2, 7, 9)}
    matches_peer(side_by_side(IMAGE, calls, 24, **constants))


def test_an_uneven_split(matches_peer):
    matches_peer(
        write_onnx(
            "model.onnx", f"({IMAGE}) => (a, b, c) {{ a, b, c = Split <axis = 2, num_outputs = 3> (x) }}"
        )
    )


def test_prelu_broadcasts_as_the_format_says(matches_peer):
    calls = ["PRelu (x, last)", "PRelu (x, channels)", "PRelu (wide, many)"]
    slopes = {"last": [-0.5, 0.25, 2], "channels": [[[-0.5]], [[0.25]], [[2]]], "many": 2 * weights(64, 1, 1)}
    matches_peer(side_by_side("float[1,3,2,3] x, float[1,64,3,64] wide", calls, **slopes))
