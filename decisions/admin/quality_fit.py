"""The fit that a lead asks for, and what it would change."""

from decimal import Decimal
from typing import Any

from django import forms

from decisions.admin.charts import Chart
from decisions.admin.quality_figures import reliability
from decisions.evidence import Evidence
from decisions.quality.fitting import Fit, TooFewReviews, fit
from decisions.quality.measures import Cut, value_shift
from inference.questions import QuestionType

USUAL_ACCURACY = 95


class TargetForm(forms.Form):
    accuracy = forms.DecimalField(min_value=Decimal(50), max_value=Decimal("99.9"), decimal_places=1)


class Proposal:
    def __init__(self, evidence: Evidence, data: Any) -> None:
        self._evidence = evidence
        usual = f"{100 * (1 - evidence.policy.target):g}" if evidence.policy else USUAL_ACCURACY
        self.form = TargetForm(data if "accuracy" in data else None, initial={"accuracy": usual})
        self.target, self.more = 0.0, 0
        self.fit: Fit | None = None
        if self.form.is_valid():
            self.target = float(1 - self.form.cleaned_data["accuracy"] / 100)
            try:
                self.fit = fit(evidence.reviews, self.target, evidence.temperature)
            except TooFewReviews as lack:
                self.more = lack.more

    @property
    def seal(self) -> str:
        """What would be applied."""
        return f"{self.fit.temperature} {self.fit.chosen.threshold}" if self.fit and self.fit.chosen else ""

    @property
    def now(self) -> Cut | None:
        """What the threshold in use does to the tested reviews."""
        policy, team = self._evidence.policy, self._evidence.question.team
        threshold = policy.threshold if policy else team.min_confidence or 0.0
        return self.fit.before.cut(threshold) if self.fit else None

    @property
    def shift(self) -> tuple[float, float] | None:
        before, after = self._evidence.temperature, self.fit and self.fit.temperature
        has_value = self._evidence.question.typed.type is not QuestionType.CHOICE
        return value_shift(self._evidence.reviews, before, after) if has_value and before and after else None

    @property
    def chart(self) -> Chart | None:
        if self.fit is None:
            return None
        return reliability("Share right, by confidence", {"Before": self.fit.before, "After": self.fit.after})
