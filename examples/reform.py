"""An agent with settings of its own, for `--agent examples/reform.py:Reform`."""

import interlock


class Reform(interlock.Curator):
    """From `reform_generation` on, its w_H is `reformed_admission`."""

    reform_generation: int = 20
    reformed_admission: float = 0.9

    def admit(self):
        if self.model.generation < self.reform_generation:
            return super().admit()
        return self.reformed_admission
