"""The core of T2-SFPC, in the order of the paper's steps. docs/clustering.md gives the formulas.

Step                                                      Module       Start at
--------------------------------------------------------  -----------  -----------------
1. Scale the features                                     scaling      fit_scaling
2. Split the rows at random into M subsets                prototypes   partition
3. Train a self-organising map on each                    som          fit_codebook
4. Cluster each map's codebook by fuzzy c-means           fcm          fuzzy_c_means
5. Choose the number of clusters by BIC                   bic          bic, knee
6. Match the subsets' clusters, and fit their Gaussians   prototypes   find_prototypes
7. Pool them as interval type-2 membership functions      membership   Memberships
8. Optionally, tune those functions                       tuning       tune
9. Join the clauses into one predicate for each cluster   clauses      conjunction
10. Give each row to its truest predicate                 logic        log_measure, truest
11. Put the predicates into words                         wording      describe_clusters

`T2SFPC.fit` in estimators/t2sfpc.py runs the steps on a table, and mriseg/model/ runs them on a brain.
"""
