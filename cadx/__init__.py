"""An open workstation for breast ultrasound. Research software, not a cleared medical device."""

__version__ = "0.1.0"
