"""Learning the look of a scan's lesions, and judging the clause on their patches.

Cores are the voxels in white matter that no healthy tissue there could explain. They teach the look. Voxels with that
look join into patches, and a patch is a lesion if it has a core and lies among white matter, as cortex does not.
"""

from dataclasses import dataclass

import numpy as np

from mriseg.atlas.atlas import CSF, GM, WM
from mriseg.model.evidence import Evidence
from mriseg.model.lesions.healthy import Healthy, healthy_looks, showing_contrast
from mriseg.model.lesions.predicate import Finding, LesionLook, are_lesions
from mriseg.model.lesions.surroundings import Kind, Surroundings
from mriseg.model.lesions.suspects import ABSENT, DOUBTFUL, LIKELY, POSSIBLE, Suspects, kinds_of, suspects_of
from mriseg.model.model import Model
from mriseg.parallel import in_chunks, side_by_side
from mriseg.preprocess.anatomy import Anatomy
from mriseg.resampling import Image

N_SUBSETS = 3
FEWEST_CORES = 6  # voxels; with fewer, the look is that of the faintest core
CORTEX_CORE, CORTEX_EDGE = 3.0, 1.0  # deviations beyond the cortex, where the atlas expects grey matter
RIM_MM, SULCUS_MM, SURROUNDINGS_MM = (1.0, 1.7), (1.5, 3.0), 3.0
MOST_SULCUS = 0.1  # of a voxel's surroundings
MOST_VENTRICLE = 0.12  # of a patch's; the plexus and the ventricles' lining have more
JOINING_SHARE = 0.3


@dataclass(frozen=True)
class Demands:
    """What a kind of contrast asks of a lesion.

    Attributes
    ----------
    core_deviations, core_steps : how far a core lies from white matter, in its deviations and in steps to cortex
    among_nuclei : further steps for a core in the brainstem, whose nuclei no map shows
    edge_deviations, edge_share : the same for a lesion's edge, in deviations and as a share of the cores' median
    most_grey, most_grey_of_voxel : the share of a patch's surroundings, and a voxel's, that may be grey or sulcus
    border_mm : how far a lesion reaches beyond its patch
    """

    core_deviations: float
    core_steps: float
    among_nuclei: float
    edge_deviations: float
    edge_share: float
    least_core_ml: float
    most_grey: float
    most_grey_of_voxel: float
    border_mm: int


# Where lesions pass for grey matter, only their place tells them apart. Their patches keep clear of it, and so have
# further to grow.
OUTSHINING = Demands(4, 2.2, 0.5, 2.5, 0.65, least_core_ml=0.003, most_grey=0.3, most_grey_of_voxel=1, border_mm=3)
PASSING_FOR_GREY = Demands(
    3, 0.6, 0.75, 2, 0.45, least_core_ml=0.008, most_grey=0.25, most_grey_of_voxel=0.2, border_mm=7
)


@dataclass(frozen=True, eq=False)
class Drawn:
    """What a user drew, as indices among the mask's voxels. A `whole` mask replaces ours; strokes correct it."""

    lesion: np.ndarray
    healthy: np.ndarray
    whole: bool = False


def find_lesions(
    model: Model, evidence: Evidence, classes: np.ndarray, anatomy: Anatomy, mask: Image, drawn: Drawn | None
) -> tuple[LesionLook, np.ndarray] | None:
    """The look, and the Finding (n,) of voxels whose likeliest `classes` (n,) are known. None if too little is seen."""
    if not (looks := healthy_looks(model, evidence, classes)):
        return None
    shown = showing_contrast(looks)
    healthy = looks[shown]
    kinds = np.concatenate(
        in_chunks(lambda part: kinds_of(evidence[part], classes[part], looks, shown), len(evidence), 1 << 18)
    )
    demands = OUTSHINING if healthy.suppresses_fluid else PASSING_FOR_GREY
    suspects, surroundings = side_by_side(
        lambda: suspects_of(evidence, anatomy, kinds, looks, shown), lambda: Surroundings(mask, kinds)
    )
    painted = None if model.painted_lesion is None else float(healthy.excess(model.painted_lesion[shown]))
    core_level = max(demands.core_deviations * healthy.white_spread, demands.core_steps * healthy.cortex)
    if painted:
        core_level = min(core_level, max(painted, demands.edge_deviations * healthy.white_spread))

    # A voxel need not be looked at closely unless it is as far out as the faintest possible edge.
    least_edge = max(demands.edge_share * core_level, demands.edge_deviations * healthy.white_spread)
    own = _by_place(suspects, surroundings, healthy, least_edge)
    beyond = suspects.excess - suspects.intermingled * np.float32(demands.among_nuclei * healthy.cortex)
    is_core = (own == Finding.NO_CORE) & (beyond > _level(suspects, healthy, core_level, CORTEX_CORE))
    centres = _prototypes(suspects.excess[is_core & (suspects.priors[GM] > POSSIBLE)], core_level, painted)
    edge = max(demands.edge_share * (centres.min() + centres.max()) / 2, demands.edge_deviations * healthy.white_spread)

    has_look = suspects.excess > _level(suspects, healthy, edge, CORTEX_EDGE)
    own *= has_look | is_core
    members = np.flatnonzero((own == Finding.NO_CORE) & has_look | is_core if healthy.suppresses_fluid else is_core)
    vetoed = np.isin(suspects.voxels[members], drawn.healthy if drawn else [])
    own[members] = _by_patch(suspects.voxels[members], is_core[members], vetoed, surroundings, demands, mask.voxel_ml)
    findings = np.zeros(len(evidence), np.uint8)
    findings[suspects.voxels] = own
    if drawn:
        findings *= not drawn.whole
        findings[drawn.lesion] = Finding.DRAWN
    if not (drawn and drawn.whole):
        _add_borders(findings, suspects, edge, surroundings, demands)
        findings[drawn.healthy if drawn else []] = Finding.UNLIKE

    edge, *levels = (healthy.white + healthy.direction * float(excess) for excess in (edge, *centres))
    directions = tuple(looks[index].direction if index in looks else 0 for index in range(len(model.contrasts)))
    return LesionLook(shown, tuple(levels), edge, directions), findings


def _level(suspects: Suspects, healthy: Healthy, in_white: float, cortex_deviations: float) -> np.ndarray:
    """(m,) rising from `in_white` to beyond the cortex, as grey matter becomes likely, if lesions outshine it."""
    beside_grey = max(healthy.cortex + cortex_deviations * healthy.cortex_spread, in_white)
    levels = np.interp(np.arange(256), [0, ABSENT], [beside_grey if healthy.suppresses_fluid else in_white, in_white])
    return levels.astype(np.float32).take(suspects.priors[GM])


def _by_place(suspects: Suspects, surroundings: Surroundings, healthy: Healthy, least_edge: float) -> np.ndarray:
    """(m,) findings, in which NO_CORE stands for a voxel that has passed."""
    in_white = (suspects.priors[WM] < DOUBTFUL) & (suspects.excess > _level(suspects, healthy, least_edge, CORTEX_EDGE))
    if not healthy.suppresses_fluid:  # a closed ventricle and the caudate's tail pass for grey matter too
        in_white &= (suspects.priors[GM] > POSSIBLE) & (suspects.priors[CSF] > LIKELY)
    voxels, findings = suspects.voxels[in_white], np.zeros(len(in_white), np.uint8)
    objections = {
        Finding.MIDLINE: suspects.in_midline[in_white],
        Finding.RIM: surroundings.shares_round(voxels, RIM_MM, Kind.VENTRICLE) > 0,
        Finding.LIKE_CORTEX: surroundings.shares_round(voxels, SULCUS_MM, Kind.SULCUS) > MOST_SULCUS,
    }
    findings[in_white] = np.select(list(objections.values()), list(objections), Finding.NO_CORE)
    return findings


def _prototypes(cores: np.ndarray, core_level: float, painted: float | None) -> np.ndarray:
    """(M,) from the cores' excess. They come in order of height, so the subsets hold different lesions."""
    if len(cores) < FEWEST_CORES:
        return np.array([painted or core_level])
    found = np.array([np.median(subset) for subset in np.array_split(cores, N_SUBSETS)])
    found += np.median(cores) - (found.min() + found.max()) / 2
    return (found + painted) / 2 if painted else found


def _by_patch(
    voxels: np.ndarray,
    is_core: np.ndarray,
    vetoed: np.ndarray,
    surroundings: Surroundings,
    demands: Demands,
    voxel_ml: float,
) -> np.ndarray:
    """(m,) findings. What lies round a patch is judged without the patches themselves."""
    patches = surroundings.patches(voxels)
    surroundings.mark(voxels, Kind.SUSPECT)
    grey, white, ventricle = (
        surroundings.shares_round(voxels, [SURROUNDINGS_MM], *kinds)
        for kinds in ((Kind.SULCUS, Kind.GREY), (Kind.WHITE,), (Kind.VENTRICLE,))
    )

    def total(values: np.ndarray) -> np.ndarray:
        return np.bincount(patches, values)[patches]

    whole = total(grey + white + ventricle)
    objections = {
        Finding.NO_CORE: total(is_core) * voxel_ml < demands.least_core_ml,
        Finding.LIKE_CORTEX: (total(grey) >= demands.most_grey * whole)
        | (grey >= demands.most_grey_of_voxel)
        | (total(vetoed) > 0),
        Finding.RIM: total(ventricle) >= MOST_VENTRICLE * whole,
    }
    return np.select(list(objections.values()), list(objections), Finding.PATCH)


def _add_borders(
    findings: np.ndarray, suspects: Suspects, edge: float, surroundings: Surroundings, demands: Demands
) -> None:
    """A lesion goes on to the ventricle and the cortex beside it, and includes a centre that FLAIR suppresses."""
    has_look = suspects.excess > edge
    hollow = suspects.greyish & (suspects.priors[GM] > POSSIBLE // 2) & (demands is OUTSHINING)
    allowed = np.flatnonzero((has_look | hollow) & ~suspects.in_midline)
    start = np.flatnonzero(are_lesions(findings))
    joined = allowed[surroundings.joining(start, suspects.voxels[allowed], demands.border_mm, JOINING_SHARE)]
    findings[suspects.voxels[joined]] = np.where(has_look[joined], Finding.BORDER, Finding.HOLLOW)
