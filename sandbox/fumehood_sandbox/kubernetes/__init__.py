from .engine import KubernetesEngine

__all__ = ["KubernetesEngine"]
