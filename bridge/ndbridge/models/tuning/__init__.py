"""Models whose weights a trainer changes, which the option `trainParam` asks for."""
