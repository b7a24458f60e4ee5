"""What graders said of a screening's photographs in `retina review`, and the tables that show it."""
