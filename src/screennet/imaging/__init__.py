"""Operations on images that know nothing of marks or documents."""
