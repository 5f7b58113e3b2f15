"""Opens the forms in which Keras receivers are passed around, without running their code."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path

import keras
import numpy as np
import tensorflow as tf
from google.protobuf.message import DecodeError
from tensorflow.core.protobuf.saved_model_pb2 import SavedModel
from tensorflow.python.framework import op_def_registry

from xrpose.errors import InputError, one_line
from xrpose.formats.pickles import read_pickle

_SAVING = {"SaveV2", "MergeV2Checkpoints"}
_HARMLESS = {
    *("VarHandleOp", "ReadVariableOp", "AssignVariableOp", "VarIsInitializedOp", "RestoreV2"),
    *("DisableCopyOnRead", "ResourceGather", "StatefulPartitionedCall", "Assert", "If", "While"),
}


@dataclass(frozen=True)
class Network:
    """A function of one tensor for each of `inputs`, in that order."""

    inputs: Sequence[tf.TensorSpec]
    call: Callable[[list[tf.Tensor]], object]


def open_network(path: Path, slot_shape: tuple[int, int]) -> Network:
    path.stat()
    if path.suffix.lower() in (".h5", ".hdf5"):
        raise InputError(f"{path}: loading HDF5 models can run code; export it as a SavedModel")
    if path.is_dir():
        return _saved_model(path)
    model = (
        _keras_file(path) if path.suffix.lower() == ".keras" else _tutorial_resnet(path, slot_shape)
    )
    inputs = [tf.TensorSpec(tensor.shape, tensor.dtype) for tensor in model.inputs]
    return Network(inputs, lambda tensors: model(tensors if len(tensors) > 1 else tensors[0]))


def _keras_file(path: Path) -> keras.Model:
    try:
        model = keras.models.load_model(path, compile=False, safe_mode=True)
        model.inputs  # noqa: B018
    except Exception as error:  # Keras raises many kinds.
        cause = one_line(error)
        raise InputError(f"{path}: needs its own code; export a SavedModel ({cause})") from None
    return model


def _saved_model(folder: Path) -> Network:
    try:
        _require_arithmetic(SavedModel.FromString((folder / "saved_model.pb").read_bytes()))
        loaded = tf.saved_model.load(str(folder))
    except (DecodeError, ValueError, RuntimeError, tf.errors.OpError) as error:
        raise InputError(f"{folder}: not a usable SavedModel ({one_line(error)})") from None
    if "serving_default" not in loaded.signatures:
        raise InputError(f"{folder}: has no serving_default signature")
    specs = loaded.signatures["serving_default"].structured_input_signature[1]

    def call(tensors: list[tf.Tensor]) -> object:
        return loaded.signatures["serving_default"](**dict(zip(specs, tensors, strict=True)))

    return Network(list(specs.values()), call)


def _require_arithmetic(saved: SavedModel) -> None:
    """A graph can also read and write files. Only its own saver, which is never run here, may."""
    for meta in saved.meta_graphs:
        graph, saver = meta.graph_def, meta.saver_def.save_tensor_name.partition(":")[0]
        savers = {node.attr["f"].func.name for node in graph.node if node.name == saver}
        nodes = [node for node in graph.node if node.name != saver]
        for function in graph.library.function:
            if function.signature.name not in savers:
                nodes += function.node_def
        for node in nodes:
            definition = op_def_registry.get(node.op)
            acts = definition is None or definition.is_stateful or node.op in _SAVING
            calls = {attribute.func.name for attribute in node.attr.values()} - {""}
            touches = "File" in node.op or "PyFunc" in node.op or calls & savers
            if touches or (acts and node.op not in _HARMLESS):
                raise ValueError(f"its {node.op} operation does more than arithmetic")


def _tutorial_resnet(path: Path, slot_shape: tuple[int, int]) -> keras.Model:
    """The network of Sionna's neural receiver tutorial, and of the paper, from `get_weights()`."""
    weights = read_pickle(path)
    try:
        first, last = weights[0].shape, weights[-2].shape
        y = keras.Input(((first[2] - 1) // 2, *slot_shape, 2))
        noise_var = keras.Input(())
        parts = keras.ops.transpose(y, (0, 2, 3, 4, 1))
        parts = keras.layers.Reshape((*slot_shape, first[2] - 1))(parts)
        level = keras.layers.Reshape((1, 1, 1))(keras.ops.log10(noise_var))
        x = keras.layers.Concatenate()([parts, keras.ops.tile(level, (1, *slot_shape, 1))])
        x = keras.layers.Conv2D(first[3], first[:2], padding="same")(x)
        for _ in range((len(weights) - 4) // 8):
            residual = x
            for _ in range(2):
                residual = keras.ops.relu(keras.layers.LayerNormalization((1, 2, 3))(residual))
                residual = keras.layers.Conv2D(first[3], first[:2], padding="same")(residual)
            x = x + residual
        model = keras.Model(
            [y, noise_var], keras.layers.Conv2D(last[3], last[:2], padding="same")(x)
        )
        # Keras 2 stores a normalization's weights in the order of its axes, and only reshapes them.
        pairs = zip(weights, model.weights, strict=True)
        model.set_weights([np.reshape(values, slot.shape) for values, slot in pairs])
    except (TypeError, ValueError, LookupError, AttributeError):
        raise InputError(
            f"{path}: not the weights of Sionna's tutorial ResNet on a "
            f"{slot_shape[0]} x {slot_shape[1]} grid; export the model as a SavedModel"
        ) from None
    return model
