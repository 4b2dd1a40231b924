/* PETSc: solves a small 3D Poisson problem many times. -ksp_type chooses the solver. */
#include <petscdmda.h>
#include <petscksp.h>

enum {
    SIDE = 16,
    SOLVES = 1500
};

/* The seven-point stencil. */
static PetscErrorCode set_row(Mat matrix, PetscInt i, PetscInt j, PetscInt k)
{
    MatStencil columns[7] = {{.i = i, .j = j, .k = k}};
    PetscScalar weights[7] = {6};
    PetscInt count = 1;
    for (int side = 0; side < 6; side++) {
        MatStencil next = columns[0];
        PetscInt *const axis = side < 2 ? &next.i : side < 4 ? &next.j : &next.k;
        *axis += side % 2 ? 1 : -1;
        if (*axis >= 0 && *axis < SIDE) {
            columns[count] = next;
            weights[count++] = -1;
        }
    }
    return MatSetValuesStencil(matrix, 1, columns, count, columns, weights, INSERT_VALUES);
}

static PetscErrorCode assemble(DM grid, Mat *matrix)
{
    DMDALocalInfo own;
    PetscCall(DMCreateMatrix(grid, matrix));
    PetscCall(DMDAGetLocalInfo(grid, &own));
    for (PetscInt k = own.zs; k < own.zs + own.zm; k++)
        for (PetscInt j = own.ys; j < own.ys + own.ym; j++)
            for (PetscInt i = own.xs; i < own.xs + own.xm; i++)
                PetscCall(set_row(*matrix, i, j, k));
    PetscCall(MatAssemblyBegin(*matrix, MAT_FINAL_ASSEMBLY));
    return MatAssemblyEnd(*matrix, MAT_FINAL_ASSEMBLY);
}

/* The answer is the mean length of the solutions. */
static PetscErrorCode solve(Mat matrix, Vec source, Vec solution)
{
    KSP solver;
    PC preconditioner;
    PetscCall(KSPCreate(PETSC_COMM_WORLD, &solver));
    PetscCall(KSPSetOperators(solver, matrix, matrix));
    PetscCall(KSPGetPC(solver, &preconditioner));
    PetscCall(PCSetType(preconditioner, PCJACOBI));
    PetscCall(KSPSetTolerances(solver, 1e-8, 0, PETSC_DEFAULT, 1000));
    PetscCall(KSPSetFromOptions(solver));
    double sum = 0;
    for (int i = 0; i < SOLVES; i++) {
        PetscReal length = 0;
        PetscCall(KSPSolve(solver, source, solution));
        PetscCall(VecNorm(solution, NORM_2, &length));
        sum += length;
    }
    PetscCall(PetscPrintf(PETSC_COMM_WORLD, "answer %.10f\n", sum / SOLVES));
    return KSPDestroy(&solver);
}

int main(int argc, char **argv)
{
    DM grid;
    Mat matrix;
    Vec source;
    Vec solution;
    PetscCall(PetscInitialize(&argc, &argv, NULL, NULL));
    PetscCall(DMDACreate3d(PETSC_COMM_WORLD, DM_BOUNDARY_NONE, DM_BOUNDARY_NONE, DM_BOUNDARY_NONE,
                           DMDA_STENCIL_STAR, SIDE, SIDE, SIDE, PETSC_DECIDE, PETSC_DECIDE,
                           PETSC_DECIDE, 1, 1, NULL, NULL, NULL, &grid));
    PetscCall(DMSetUp(grid));
    PetscCall(assemble(grid, &matrix));
    PetscCall(DMCreateGlobalVector(grid, &source));
    PetscCall(VecDuplicate(source, &solution));
    PetscCall(VecSet(source, 1));
    PetscCall(solve(matrix, source, solution));
    return PetscFinalize();
}
