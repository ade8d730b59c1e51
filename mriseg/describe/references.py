"""The works that a methods paragraph may cite."""

_REFERENCES = {
    "Bezdek, 1981": (
        "Bezdek JC (1981). Pattern Recognition with Fuzzy Objective Function Algorithms. Plenum Press, New York. "
        "doi:10.1007/978-1-4757-0450-1"
    ),
    "Comas et al., 2017": (
        "Comas DS, Pastore JI, Bouchet A, Ballarin VL, Meschino GJ (2017). Interpretable interval type-2 fuzzy "
        "predicates for data clustering: a new automatic generation method based on self-organizing maps. "
        "Knowledge-Based Systems 133:234-254. doi:10.1016/j.knosys.2017.07.012"
    ),
    "Dahnke et al., 2013": (
        "Dahnke R, Yotter RA, Gaser C (2013). Cortical thickness and central surface estimation. NeuroImage 65:336-348."
    ),
    "Desikan et al., 2006": (
        "Desikan RS, Ségonne F, Fischl B, Quinn BT, Dickerson BC, Blacker D, Buckner RL, Dale AM, Maguire RP, "
        "Hyman BT, Albert MS, Killiany RJ (2006). An automated labeling system for subdividing the human cerebral "
        "cortex on MRI scans into gyral based regions of interest. NeuroImage 31(3):968-980. "
        "doi:10.1016/j.neuroimage.2006.01.021"
    ),
    "Fonov et al., 2011": (
        "Fonov V, Evans AC, Botteron K, Almli CR, McKinstry RC, Collins DL (2011). Unbiased average age-appropriate "
        "atlases for pediatric studies. NeuroImage 54(1):313-327."
    ),
    "Frazier et al., 2005": (
        "Frazier JA, Chiu S, Breeze JL, Makris N, Lange N, Kennedy DN, Herbert MR, Bent EK, Koneru VK, Dieterich ME, "
        "Hodge SM, Rauch SL, Grant PE, Cohen BM, Seidman LJ, Caviness VS, Biederman J (2005). Structural brain "
        "magnetic resonance imaging of limbic and thalamic volumes in pediatric bipolar disorder. "
        "American Journal of Psychiatry 162(7):1256-1265. doi:10.1176/appi.ajp.162.7.1256"
    ),
    "Li et al., 2018": (
        "Li F, Li S, Denoeux T (2018). k-CEVCLUS: constrained evidential clustering of large dissimilarity data. "
        "Knowledge-Based Systems 142:29-44."
    ),
    "Masson and Denoeux, 2008": (
        "Masson MH, Denoeux T (2008). ECM: an evidential version of the fuzzy c-means algorithm. "
        "Pattern Recognition 41(4):1384-1397. doi:10.1016/j.patcog.2007.08.014"
    ),
    "Meschino et al., 2015": (
        "Meschino GJ, Comas DS, Ballarin VL, Scandurra AG, Passoni LI (2015). Automatic design of interpretable fuzzy "
        "predicate systems for clustering using self-organizing maps. Neurocomputing 147:47-59. "
        "doi:10.1016/j.neucom.2014.02.059"
    ),
    "Puonti et al., 2016": (
        "Puonti O, Iglesias JE, Van Leemput K (2016). Fast and sequence-adaptive whole-brain segmentation using "
        "parametric Bayesian modeling. NeuroImage 143:235-249. doi:10.1016/j.neuroimage.2016.09.011"
    ),
    "Rodriguez and Laio, 2014": (
        "Rodriguez A, Laio A (2014). Clustering by fast search and find of density peaks. "
        "Science 344(6191):1492-1496. doi:10.1126/science.1242072"
    ),
}


def references_in(paragraph: str) -> list[str]:
    """In full, every work that the paragraph cites and no other."""
    return [reference for citation, reference in _REFERENCES.items() if citation in paragraph]
