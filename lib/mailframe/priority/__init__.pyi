from .corrections import add_corrections as add_corrections
from .corrections import unmatched as unmatched
from .general import learn_general_weights as learn_general_weights
from .reading_lists import agenda as agenda
from .reading_lists import follow_ups as follow_ups
from .scores import calibration as calibration
from .scores import gain_curves as gain_curves
from .scores import ranking_scores as ranking_scores
