"""The four questions of record.py, as a plugin for HELM."""

from helm.benchmark.adaptation.common_adapter_specs import get_generation_adapter_spec
from helm.benchmark.metrics.common_metric_specs import get_exact_match_metric_specs
from helm.benchmark.run_spec import RunSpec, run_spec_function
from helm.benchmark.scenarios import scenario as helm


class Quiz(helm.Scenario):
    name = description = "quiz"
    tags = []

    def get_instances(self, output_path):
        key = [helm.Reference(helm.Output("Yes"), [helm.CORRECT_TAG])]
        return [helm.Instance(helm.Input(f"Question {n}?"), key, "test") for n in range(1, 5)]


@run_spec_function("quiz")
def quiz():
    adapter = get_generation_adapter_spec(max_train_instances=0)
    scenario = helm.ScenarioSpec("helm_quiz.Quiz")
    return RunSpec("quiz", scenario, adapter, get_exact_match_metric_specs())
