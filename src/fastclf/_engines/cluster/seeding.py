"""Greedy k-means++ (Arthur and Vassilvitskii, SODA 2007).

Each centre is the best of a few rows, drawn in proportion to their squared distance from the centres so far. Random
numbers are used as scikit-learn uses them, so that a seed means the same in both.
"""

import numpy as np

from fastclf._engines.arrays import Floats
from fastclf._engines.cluster.points import Points
from fastclf._engines.cluster.potential import Potential


def kmeans_plus_plus(points: Points, weights: Floats, n_centres: int, random: np.random.RandomState) -> Floats:
    centres = np.empty((n_centres, points.rows.n_features))
    centres[:1] = points.take(random.choice(len(weights), 1, p=weights / weights.sum()))
    potential = Potential(points.rows, weights, centres[:1], points.team)
    n_trials = 2 + int(np.log(n_centres))
    for number in range(1, n_centres):
        candidates = points.take(potential.draw(random.uniform(size=n_trials)))
        best, n_measured = potential.adopt_best(points.screen(candidates), candidates)
        centres[number] = candidates[best]
        # Each candidate is truly the nearest for about one row in `number`, whatever the screen.
        points.note_measurements(n_measured / len(weights) - 2 * n_trials / number, n_trials)
    return centres
