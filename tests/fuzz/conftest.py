import os

from hypothesis import HealthCheck, settings

# For a longer run, on inputs that differ each time.
if examples := int(os.environ.get("FUZZ_EXAMPLES", 0)):
    settings.register_profile(
        "long", max_examples=examples, derandomize=False, suppress_health_check=list(HealthCheck)
    )
    settings.load_profile("long")
