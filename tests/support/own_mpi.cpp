// A program that uses MPI itself, around a team. Rank 0 prints what each of the two has summed.
#include <mpi.h>
#include <weft/team.h>

#include <iostream>

int main(int argc, char** argv) try {
  MPI_Init(&argc, &argv);
  int rank = 0;
  MPI_Comm_rank(MPI_COMM_WORLD, &rank);
  std::vector<double> ofTeam{10.0 * (rank + 1)};
  const auto sumInTeam = [&] {
    weft::Team::run({weft::CPU0}, [&](const auto& team) { team->sum(ofTeam); });
  };
  sumInTeam();
  // The team's exchanges must not mix with one that is under way.
  int own = rank + 1;
  MPI_Request request = MPI_REQUEST_NULL;
  const auto start = [&] {
    MPI_Iallreduce(MPI_IN_PLACE, &own, 1, MPI_INT, MPI_SUM, MPI_COMM_WORLD, &request);
  };
  if (rank == 0) start();
  sumInTeam();
  if (rank != 0) start();
  MPI_Wait(&request, MPI_STATUS_IGNORE);
  if (rank == 0) std::cout << own << ' ' << ofTeam[0] << '\n';
  MPI_Finalize();
} catch (const std::exception& error) {
  std::cerr << error.what() << '\n';
  return 1;
}
