import numpy as np

SUPERVISED = '[arms.refined]\nmethod = "supervised"\nsteps = 5\nviews = 1\nmembers = 2\nlayer_atoms = [8, 4]'


def test_an_ensemble_keeps_one_held_out_score_for_each_photograph(desk):
    model = desk.train(arms=SUPERVISED)
    held_out = model.held_out
    assert sorted(np.array(model.classes)[held_out.labels]) == sorted(desk.sheet["label"])
    losses = -np.log(held_out.probabilities[np.arange(len(held_out.labels)), held_out.labels])
    assert np.isclose(losses.mean(), model.state["chosen"]["validation_loss"], atol=1e-5)
