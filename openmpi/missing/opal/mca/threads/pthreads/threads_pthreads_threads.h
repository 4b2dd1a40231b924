/* Open MPI 5's headers include this one but do not install it. The plug-ins need nothing of it. */
