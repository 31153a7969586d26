"""An agent of one's own, for `--agent examples/habitual.py:Habitual`."""

import interlock
import numpy as np


class Habitual(interlock.Writer):
    """Moves only halfway toward the mediation that the ratchet asks for."""

    def choose_mediation(self, diversity):
        wanted = super().choose_mediation(diversity)
        return np.add(wanted, self.mediation) / 2 if self.model.generation else wanted
