"""streamlit run app.py [-- RESULTS...]"""

import sys

from debias_impact.app.shell import main

main(sys.argv[1:])
