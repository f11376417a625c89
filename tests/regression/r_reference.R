# Writes the numbers that test_inference.py compares with:
#   Rscript tests/regression/r_reference.R > tests/fixtures/r-reference.csv
suppressMessages({library(lmerTest); library(emmeans); library(clubSandwich)})
emm_options(lmer.df = "satterthwaite", msg.interaction = FALSE)
tight <- lmerControl(optimizer = "bobyqa", optCtrl = list(rhoend = 1e-10))

cat("# ", paste(sapply(c("lmerTest", "emmeans", "clubSandwich"),
                       function(p) paste(p, packageVersion(p))), collapse = ", "), "\n", sep = "")
cat("model;table;column;values\n")
put <- function(model, table, ...) {
  columns <- list(...)
  for (name in names(columns))
    cat(model, ";", table, ";", name, ";", paste(signif(columns[[name]], 7), collapse = " "), "\n", sep = "")
}
put_means <- function(model, grid) {
  m <- summary(grid, level = 0.9)
  put(model, "means", estimate = m$emmean, sd = m$SE, df = m$df, lower = m$lower.CL)
  p <- summary(pairs(grid), infer = TRUE, level = 0.9)
  put(model, "pairs", estimate = p$estimate, sd = p$SE, df = p$df, upper = p$upper.CL, p_value = p$p.value)
}
put_lm <- function(model, fit) {
  s <- coef(summary(fit))
  put(model, "summary", estimate = s[, 1], sd = s[, 2], p_value = s[, 4], lower = confint(fit, level = 0.9)[, 1])
  put(model, "vcov", all = vcov(fit))
  coding <- lapply(fit$xlevels, function(levels) "contr.sum")
  a <- drop1(update(fit, contrasts = coding), . ~ ., test = "F")[-1, ]
  put(model, "anova", statistic = a$`F value`, df = a$Df, p_value = a$`Pr(>F)`)
}
put_lmer <- function(model, fit) {
  s <- coef(summary(fit))
  put(model, "summary", estimate = s[, 1], sd = s[, 2], df = s[, 3], p_value = s[, 5])
  put(model, "vcov", all = as.matrix(vcov(fit)))
  a <- anova(fit)
  put(model, "anova", statistic = a$`F value`, df = a$NumDF, denominator_df = a$DenDF, p_value = a$`Pr(>F)`)
}
put_clustered <- function(model, fit, cluster, joint) {
  v <- vcovCR(fit, cluster, "CR2")
  s <- coef_test(fit, v, coefs = 2:3)
  put(model, "summary", estimate = s$beta, sd = s$SE, df = s$df_Satt, p_value = s$p_Satt)
  if (missing(joint)) return(invisible())
  a <- Wald_test(fit, constrain_zero(joint, reg_ex = TRUE), v, test = "HTZ")
  put(model, "last term", statistic = a$Fstat, df = a$df_num, denominator_df = a$df_denom, p_value = a$p_val)
}
as_factors <- function(table, ...) {
  for (name in c(...)) table[[name]] <- factor(as.character(table[[name]]))
  table
}

# Every seventh row is left out, so that no layout is balanced.
thin <- function(table) as.data.frame(table)[seq_len(nrow(table)) %% 7 != 0, ]
teeth <- thin(transform(ToothGrowth, dose = factor(dose)))
oats <- thin(as_factors(nlme::Oats, "Block", "Variety", "nitro"))
sleep <- thin(sleepstudy)
plates <- thin(Penicillin)
chicks <- thin(as_factors(ChickWeight, "Chick", "Diet"))
teeth$w <- 1 + seq_len(nrow(teeth)) %% 3 / 4
sleep$w <- 1 + seq_len(nrow(sleep)) %% 3 / 4
chicks$w <- 1 / (1 + chicks$Time)

fit <- lm(len ~ supp * dose, teeth)
put_lm("two-way", fit)
put_means("two-way", emmeans(fit, "dose", by = "supp"))
fit <- lm(len ~ supp * dose, teeth, weights = w)
put_lm("weighted", fit)
put_means("weighted", emmeans(fit, "dose"))

fit <- lmer(yield ~ Variety * nitro + (1 | Block / Variety), oats, control = tight)
put_lmer("split plot", fit)
put_means("split plot", emmeans(fit, "Variety", by = "nitro"))
fit <- lmer(Reaction ~ Days + (Days | Subject), sleep, control = tight)
put_lmer("slopes", fit)
put_means("slopes", emmeans(fit, "Days", at = list(Days = c(0, 4, 9))))
put_lmer("weighted slopes", lmer(Reaction ~ Days + (Days | Subject), sleep, weights = w, control = tight))
put_lmer("crossed", lmer(diameter ~ I(seq_along(plate) %% 5) + (1 | plate) + (1 | sample), plates, control = tight))

put_clustered("clustered", lm(weight ~ Time + Diet, chicks), chicks$Chick, "Diet")
put_clustered("clustered, fixed", lm(weight ~ Time + I(Time^2) + Chick, chicks), chicks$Chick)
# CR2 takes a matrix root, and ours is that of the rows once multiplied by the roots of their weights.
x <- sqrt(chicks$w) * model.matrix(~ Time + Diet, chicks)
put_clustered("clustered, weighted", lm(sqrt(w) * weight ~ 0 + x, chicks), chicks$Chick, "Diet")
fit <- lme4::lmer(weight ~ Time + Diet + (1 | Chick), chicks, control = tight)
put_clustered("clustered, mixed", fit, chicks$Chick, "Diet")
