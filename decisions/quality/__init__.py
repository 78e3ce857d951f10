"""Statistics on reviewed answers, without Django. SciPy is imported where it is used, so serving never loads it.

Reviews are not weighted by their sample rate. The draw sees nothing of an answer, so each review is a fair draw from
the traffic of its time at any rate, and weights would only void the exact bounds.
"""
