import gc
import os

from hypothesis import settings

os.environ.update(
    LITELLM_LOCAL_MODEL_COST_MAP="True", LITELLM_OFFLINE_MODE="true", LITELLM_MODE="PRODUCTION"
)
# Every core runs tests, so spare threads and Dask's profiler only take time from them.
os.environ.update(OMP_NUM_THREADS="1", OPENBLAS_NUM_THREADS="1")
os.environ["DASK_DISTRIBUTED__WORKER__PROFILE__ENABLED"] = "False"
gc.set_threshold(50_000, 20, 100)

pytest_plugins = ["tests.running", "tests.manual"]

settings.register_profile("seeded", derandomize=True, deadline=None, database=None)
settings.load_profile("seeded")


def pytest_collection_finish():
    """Or the libraries that the tests import are searched for cycles again and again."""
    gc.freeze()
