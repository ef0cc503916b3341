"""A detector with the steps before and after it."""

from collections.abc import Callable

import numpy as np
from numpy.random import Generator
from torch import Tensor
from torch_geometric.data import Data

from pgdet.boxes import Found
from pgdet.datasets import Scenes
from pgdet.errors import InputError
from pgdet.inference.evaluation import box_tally, class_map, score_scenes
from pgdet.inference.pipeline import Pipeline, Step
from pgdet.inference.postprocessor import Postprocessor
from pgdet.metrics import AveragePrecision, Scores
from pgdet.models import Detector, ObjectClasses, Trace
from pgdet.models.sampling import require_input_points
from pgdet.transforms import Augmentation, Preprocessor
from pgdet.wiring import unread


class DetectionPipeline(Pipeline):
    criterion = "mAP@0.25"

    def __init__(self, classes: ObjectClasses, postprocessor: Postprocessor) -> None:
        self.preprocessor, self.postprocessor = Preprocessor(), postprocessor
        super().__init__(Detector(self.preprocessor.channels, classes))
        require_input_points(self.model, self.preprocessor.points)
        if not self.preprocessor.color:
            unread(r"Preprocessor\.color_.*|RandomColor\..*|Augmentation\.color_steps")

    @staticmethod
    def classes_of(scenes: Scenes) -> ObjectClasses:
        if scenes.classes is None:
            raise InputError(f"a detector needs boxes, which this data lacks ({scenes.description})")
        return scenes.classes

    def require_trainable(self, scenes: Scenes, validation: Scenes | None) -> None:
        if validation is not None and not any(len(scene.boxes) for scene in validation):
            raise InputError(f"no validation scene has a box ({validation.description}). --split all trains without it")
        if scenes.yawed and not self.model.head.predicts_yaw:
            raise InputError(f"the model predicts no yaw, but the boxes are yawed ({scenes.description})")

    def training_steps(self) -> list[Step]:
        return [self.preprocessor.sample, Augmentation(), self.preprocessor.add_features]

    def detect(self, scene: Data, rng: Generator, on_trace: Callable[[Trace, Tensor], None] | None = None) -> Found:
        """The objects in one upright scene, best first, on the CPU.

        ``on_trace`` gets each stage's result, and the rows of the proposals that were kept.
        """
        scene = self.preprocessor(scene, rng)
        trace = self.run(self.model.trace, Data(pos=scene.pos, x=scene.x))
        proposals = trace.proposals.cpu()
        rows, labels, scores = self.postprocessor(proposals, scene.pos)
        if on_trace is not None:
            on_trace(trace, rows)
        return Found(proposals.boxes[rows], scores, labels)

    def evaluate(
        self,
        scenes: Scenes,
        seed: int = 0,
        doing: str | None = None,
        on_found: Callable[[int, Found], None] | None = None,
    ) -> Scores:
        """Classes are matched by name. One that the model lacks scores 0, and one that the data lacks is ignored.

        ``on_found`` gets each scene's index and detections.
        """
        classes, names = self.classes_of(scenes), self.model.classes.names
        if (to_data_class := class_map(names, classes.names, scenes.aliases)).max() < 0:
            raise InputError(f"the model's classes ({', '.join(names)}) include none of the data's")

        def tally(index: int) -> AveragePrecision:
            scene = scenes[index]
            boxes, scores, labels = found = self.detect(scene, np.random.default_rng([seed, index]))
            if on_found is not None:
                on_found(index, found)
            return box_tally(scene, len(classes), boxes, scores, to_data_class[labels])

        return score_scenes(scenes, tally, doing)
