"""The numbers behind the explorer's views, computed on the CPU by the code that runs use."""
