"""Long FIR filters that work on blocks, in the frequency domain."""

from fogm_adapt.structures.frequency_domain.filter import FrequencyDomainFilter

__all__ = ["FrequencyDomainFilter"]
